package main

import (
	"os"
	"testing"
)

func TestTheManualListsTheCurrentProfiles(t *testing.T) {
	want, err := page()
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../../../../docs/profiles.md")
	if err != nil {
		t.Fatal(err)
	}
	if string(got) != want {
		t.Error("docs/profiles.md is stale; run go generate ./internal/model/profile")
	}
}
