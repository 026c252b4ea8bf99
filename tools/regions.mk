# make test-regions: see doc/development.md.

.PHONY: test-regions

# The library goes where the server's account can read it.
test-regions:
	@tools/setup server test
	@$(SUBMAKE) -s stage
	@gcc -O2 -shared -fPIC -o .local/skew.so test/regions/skew.c && chmod a+r .local/skew.so
	@$(VENV)/pytest test/regions/three --timeout=600 -k '$(ONLY)' $(PYTEST_ARGS)
