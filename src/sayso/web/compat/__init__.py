"""The owner's HTTP API: views of `Owner` in the shapes of Consentry and Veilgate."""
