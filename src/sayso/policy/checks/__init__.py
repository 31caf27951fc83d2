"""The checks that `decide` runs. Each is a function of the call, the policy and the stored state."""
