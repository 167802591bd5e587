// Command generate rewrites install.yaml, the chart's manifests, the OLM bundle and catalog, and the reference pages.
//
//	generate VERSION IMAGE
package main

import (
	"errors"
	"log"
	"os"

	"leaseguard.io/leaseguard/hack/packaging"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: generate VERSION IMAGE")
	}
	release, err := packaging.ParseRelease(args[0], args[1])
	if err != nil {
		return err
	}
	files, err := packaging.Generate(".", release)
	if err != nil {
		return err
	}
	// An object that has left config/ must leave these too.
	if err := errors.Join(os.RemoveAll("bundle/manifests"), os.RemoveAll(packaging.ChartDir+"/manifests")); err != nil {
		return err
	}
	return files.Write(".")
}
