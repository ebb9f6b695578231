"""The implementation of each command. `cli.main` imports a module only when its command runs."""
