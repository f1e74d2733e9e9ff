"""CPU captures by sar, mpstat and iostat."""
