"""The maximum mean discrepancy graph kernel (Sun and Fan 2024).

A graph is a cloud of node vectors. The modules here share these terms:

- m_h(G, G') is the mean of the Gaussian exp(-|x - y|^2 / h) over all pairs of the graphs' nodes.
- A graph's own mean is m_h(G, G). It is stored with the graph's features.
- d2 is the squared discrepancy, m_h(G, G) + m_h(G', G') - 2 m_h(G, G').
- A plane is one matrix of means. `reduce: max` needs a plane for each bandwidth h, while
  `reduce: mean` needs only one, which holds the mean over the bandwidths.

Start at `kernel`, which gets the node vectors from `vectors`. On the CPU, `cpu` compares them,
by one of two routes, `direct` and `repeats`, which share `runs` and the inner loops in `gaussians`.
`bounds` spares them the widest bandwidths. On a GPU, `gpu` compares them, with torch or through
`fused`, which launches `triton_kernel`. `gpu_similarities` turns d2 into similarities there, and
compares embeddings too.

With an `embedding`, a graph is one vector instead. `embedding` makes and compares those, with the
directions from `frequencies` and the inner loop in `waves`. `structure` derives node features from
`neighbourhoods`. To fit, `scales` measures a sample that `sampling` draws.
"""
