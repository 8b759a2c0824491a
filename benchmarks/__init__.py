"""Speed, memory and accuracy, measured on generated shapes or on a folder of assemblies."""
