"""A working day of everyday tasks, done with real servers behind Sayso. See docs/workday.md."""
