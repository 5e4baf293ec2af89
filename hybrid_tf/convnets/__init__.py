"""The paper's side of a pair: regions, input modes and the ConvNets."""
