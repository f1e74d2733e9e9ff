"""Fits a point to its hosts: devices, links, cores, jobs and memory."""
