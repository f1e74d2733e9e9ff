"""What SPDK's perf and bdevperf print."""
