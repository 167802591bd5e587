SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

# Every binary is static, and one setting means one build cache for tests, images and tools.
export CGO_ENABLED := 0

VERSION := 0.1.0
IMG ?= leaseguard:dev
IMAGE_ARCHITECTURES ?= amd64 arm64
PLUGIN_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
LABEL ?=
# Specs mostly wait, so more processes than cores pay off.
E2E_PROCS ?= 5
INTEGRATION_PROCS ?= 3
# RACE=1 runs make test under the race detector, which needs a C compiler.
RACE ?=

TOOL := go tool -modfile=tools/go.mod
# Built from the root module, so that it always matches the library.
GINKGO := go run github.com/onsi/ginkgo/v2/ginkgo run --fail-on-empty $(if $(or $(CI),$(NO_COLOR)),--no-color)
GENERATED := api config docs install.yaml charts bundle bundle.Dockerfile catalog

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build the operator and the commands into bin/
	go build -o bin/manager .
	go build -o bin/ ./cmd/...

.PHONY: generate
generate: ## Generate code and config/ from the Go sources, then the manifests
	$(TOOL) controller-gen object crd rbac:roleName=leaseguard 'paths=./api/...;./internal/controller/...;./internal/operator' \
		output:crd:dir=config/crd/bases output:rbac:dir=config/rbac
	$(TOOL) controller-gen rbac:roleName=leaseguard-certificate webhook paths=./internal/operator/podwebhook/... \
		output:rbac:dir=config/certificate output:webhook:dir=config/webhook
	go generate ./...
	@$(MAKE) --no-print-directory manifests

.PHONY: manifests
manifests: ## Generate install.yaml, the chart, the OLM bundle and the catalog from config/, for IMG
	go run ./hack/generate '$(VERSION)' '$(IMG)'

.PHONY: bundle
bundle: manifests ## Generate the OLM bundle for IMG, and validate it
	go test ./test/install -run Bundle

.PHONY: verify-generated
verify-generated: ## Regenerate, and fail if that changed anything
	@before=$$(mktemp -d); trap 'rm -rf "$$before"' EXIT; \
	cp -R $(GENERATED) "$$before"; \
	$(MAKE) --no-print-directory generate; \
	for dir in $(GENERATED); do \
		diff -ru "$$before/$$dir" "$$dir" || { echo "Generated files were stale; commit what make generate wrote." >&2; exit 1; }; \
	done

.PHONY: lint
lint: ## Run gofmt, go vet and golangci-lint
	@unformatted=$$(gofmt -l *.go */); [[ -z $$unformatted ]] || { echo "Run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet -tags e2e,bench,soak ./...
	$(TOOL) golangci-lint run

.PHONY: test
test: ## Run the unit tests and envtest; needs neither root nor containers
	assets=$$(hack/envtest-assets.sh); export KUBEBUILDER_ASSETS=$$assets $(if $(RACE),CGO_ENABLED=1); \
	go test $(if $(RACE),-race) -timeout=30m $$(go list ./... | grep -v /test/integration); \
	$(GINKGO) $(if $(RACE),--race) --procs=$(INTEGRATION_PROCS) ./test/integration

.PHONY: test-e2e
test-e2e: ## Run the e2e suite on a throwaway cluster, or on E2E_CLUSTER; LABEL filters specs; E2E_OLM_CLUSTER adds OLM's
	$(GINKGO) --tags=e2e --procs=$(E2E_PROCS) --label-filter='$(LABEL)' --timeout=55m --poll-progress-after=5m -v ./test/e2e

.PHONY: bench
bench: ## Measure each figure beside its peer; BENCH filters, SEED picks the input
	go test -tags bench -count=1 -timeout=60m -v -run '$(BENCH)' ./test/bench

.PHONY: soak
soak: ## Run seeded faults on real pods for SOAK (30m)
	go test -tags soak -count=1 -timeout=0 -v -run TestSoak ./test/soak

.PHONY: simulate
simulate: ## Look for two leaders in 10,000 simulated schedules, and check that each weakened rule is found
	go test ./test/simulation -count=1 -v -timeout 1h -run 'Campaign|IsFound' -schedules 10000 -weaken

.PHONY: e2e-cluster
e2e-cluster: ## Start an empty cluster, print its E2E_CLUSTER and keep it until Ctrl-C
	go build -o bin/dev ./test/cluster/dev
	@exec bin/dev up

.PHONY: e2e-install
e2e-install: ## Install or update the operator and the fixtures in E2E_CLUSTER
	go run ./test/cluster/dev install '$(E2E_CLUSTER)'

.PHONY: demo
demo: ## Take controllers on a throwaway cluster through a risk report, two incidents, maintenance and their history
	go build -o bin/demo ./test/demo
	@exec bin/demo

.PHONY: docker-build
docker-build: ## Build the operator's image as IMG
	docker build --tag '$(IMG)' .

.PHONY: images
images: manifests ## Build the operator's image as IMG, and its bundle and catalog, without Docker, and push them
	go build -o bin/release ./hack/release
	GOFLAGS=-trimpath bin/release images '$(VERSION)' '$(IMG)' $(IMAGE_ARCHITECTURES)

.PHONY: dist
dist: manifests ## Put install.yaml, the packaged chart and the plugin's archives in dist/
	go build -o bin/release ./hack/release
	rm -rf dist
	"$$(hack/fetch-program.sh helm)" package charts/leaseguard --destination dist
	cp install.yaml dist
	GOFLAGS=-trimpath bin/release plugin '$(VERSION)' dist $(PLUGIN_PLATFORMS)
