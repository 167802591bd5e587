package manifest

import "testing"

func TestOnlyASingleDocumentIsPutOnOneLine(t *testing.T) {
	const two = "kind: Role\n---\nkind: RoleBinding\n"
	for text, want := range map[string]string{"": "", two: two, "kind: FlowSchema\nspec:\n  rules: [a]\n": `{"kind":"FlowSchema","spec":{"rules":["a"]}}`} {
		if got := OneLine(text); got != want {
			t.Errorf("got %q for %q, want %q", got, text, want)
		}
	}
}
