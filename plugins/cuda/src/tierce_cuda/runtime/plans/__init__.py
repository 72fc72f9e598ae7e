"""Runs host code once without the device, and repeats the launches that it asked for on later calls."""
