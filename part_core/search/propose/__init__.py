"""Ways of suggesting parts and poses. Each returns Candidates."""
