"""The three stages of training (section 4.1): ConvNets, RBMs, and joint fine-tuning."""
