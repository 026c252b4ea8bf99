# make test-migration: see doc/development.md.

.PHONY: test-migration

test-migration:
	@tools/setup server test
	@$(SUBMAKE) -s stage
	@MIGRATION_SEED=$(or $(SEED),0) MIGRATION_SEEDS=$(or $(SEEDS),200) \
		$(VENV)/pytest -s test/transfer/test_migration_seeds.py $(PYTEST_ARGS)
