"""How often each cable dropped, going by the subnet manager's log."""
