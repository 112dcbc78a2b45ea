# Each target first installs what it needs and this machine lacks.

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
export CARGO_TARGET_DIR := $(TARGET_DIR)
# Debian leaves `ip`, `nft` and others off an ordinary user's path.
export PATH := $(PATH):/usr/sbin:/sbin
# Tests on live links mostly wait.
TEST_THREADS := $(or $(RUST_TEST_THREADS),$(shell echo $$(($$(nproc) + 1))))

.PHONY: help demo test bench fuzz lint docs ebpf dashboards package check-install

help:
	@sed -n 's/^\([a-z]*\): ## /make \1\t/p' Makefile

demo: ## Build, and watch a real node break a requirement
	@scripts/install.sh build demo
	cargo build --release --locked -p wirejudge
	@scripts/demo.sh "$(TARGET_DIR)/release/wirejudge"

test: ## Run all tests; those on live links need root, and are skipped without it
	@scripts/install.sh build test
	RUST_TEST_THREADS=$(TEST_THREADS) cargo test --workspace --locked

bench: ## Measure wirejudge beside its peers, as the tables of docs/performance.md; live rows take root
	@scripts/install.sh build bench
	cargo build --release --locked -p wirejudge -p wirejudge-bench
	"$(TARGET_DIR)/release/wirejudge-bench"

fuzz: ## Run each fuzz target, or those in TARGETS, for FUZZ_SECONDS (600)
	@scripts/install.sh build fuzz
	scripts/fuzz.sh $(or $(FUZZ_SECONDS),600) $(TARGETS)

lint: ## Run rustfmt's check, clippy and shellcheck, and check the dashboards and manifests
	@scripts/install.sh build lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --features wirejudge-fuzz/driver --locked -- -D warnings
	cargo fmt --manifest-path stacks/smoltcp/Cargo.toml --check
	cargo clippy --manifest-path stacks/smoltcp/Cargo.toml --target-dir "$(TARGET_DIR)/stacks/cargo" --locked -- -D warnings
	! command -v gofmt >/dev/null || gofmt -d stacks | diff /dev/null -
	shellcheck .ci/run stacks/run scripts/*.sh packaging/debian/p* scripts/guest/init scripts/guest/device scripts/guest/tell
	scripts/manifests.sh --check

docs: ## Generate the reference of requirements in docs/requirements
	@scripts/install.sh build
	cargo build --locked -p wirejudge
	rm -rf docs/requirements
	"$(TARGET_DIR)/debug/wirejudge" rules list --markdown --write docs/requirements

dashboards: ## Generate the Grafana dashboards from dashboards/generate.py
	@scripts/install.sh lint
	scripts/manifests.sh

package: ## Build a static binary and a .deb in dist/
	@scripts/install.sh build
	scripts/package.sh deb dist

check-install: ## Install from a git URL and from the .deb into a scratch folder, and try both
	@scripts/install.sh build test
	scripts/check-install.sh

ebpf: ## Rebuild the checked-in eBPF object
	@scripts/install.sh ebpf
	scripts/build-ebpf.sh
