package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// format is the value of --output.
type format string

const (
	formatText format = ""
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) addFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Output format: json or yaml. The default is text for people")
	choices := []string{string(formatJSON), string(formatYAML)}
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if format(value) != formatJSON && format(value) != formatYAML {
		return errors.New("use json or yaml")
	}
	*f = format(value)
	return nil
}

// report is a command's result. Its exported fields are its JSON and YAML.
type report interface {
	describe(*page)
}

func (f *format) print(out io.Writer, r report) error {
	if *f != formatText {
		return f.encode(out, r)
	}
	p := page{colour: printers.AllowsColorOutput(out)}
	r.describe(&p)
	_, err := io.WriteString(out, p.text.String())
	return err
}

func (f *format) encode(out io.Writer, value any) error {
	if *f == formatJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	document, err := yaml.Marshal(value)
	if err == nil {
		_, err = out.Write(document)
	}
	return err
}
