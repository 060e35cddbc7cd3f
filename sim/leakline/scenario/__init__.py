"""What to judge: the TOML format, inputs and their sharing."""
