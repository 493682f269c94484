"""Put several systems in order, each with the range of ranks that the data allow."""
