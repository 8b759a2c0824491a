"""The closest parts for a target that holds no exact copies. `loop` has the rounds."""
