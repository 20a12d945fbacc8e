// The files of mappings, in alphabetical order: TABLE(name) for map_name.c. See node.h.
TABLE(creation)
TABLE(elements)
TABLE(indices)
TABLE(reductions)
TABLE(shapes)
TABLE(signals)
