"""What `nvmelab compare` adds to pairs and verdicts: the gate, and differences of set-up."""
