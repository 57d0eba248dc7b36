"""HWNN: node classification on heterogeneous hypergraphs (Sun et al., WSDM 2021). Start at `api`."""
