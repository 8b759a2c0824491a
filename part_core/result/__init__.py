"""What users are told of the placed parts."""
