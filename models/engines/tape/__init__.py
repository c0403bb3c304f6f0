"""A log density and its gradient as a list of array instructions, which needs no compiling.

The density is run once on an array that records what is done to it (`traced`, `functions`). Its
gradient is recorded by the chain rule (`gradient`), and both are laid out as instructions
(`program`). One compiled loop (`machine`) runs those for every model and every data set.
"""
