"""The passes between dispatches on tensors and the VM, in the order of a target's pipeline."""
