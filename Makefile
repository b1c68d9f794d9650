.PHONY: build

build:
	go build -o bin/forage ./cmd/forage
	bin/forage setup
