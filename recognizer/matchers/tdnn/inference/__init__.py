"""The trained integer network, as it runs on a device."""
