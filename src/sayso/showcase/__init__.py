"""What shows Sayso at work: the demo, the assistant and the red team."""
