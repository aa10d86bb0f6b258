"""The rule by which estimators and stores alike decide whether a query is of their kind."""

from graphgram.graphs import Contents, Graphs


def comparable_contents(query: Graphs, fitted: Contents, fitted_edges: int) -> Contents:
    """Return the query's contents, to be held against those of the fitted graphs.

    Graphs with no edges cannot show whether edges have labels, and no kernel's value for them
    depends on that. So if either side has no edges, the query agrees about edge labels.
    """
    if len(query.edges) and fitted_edges:
        return query.contents
    return query.contents._replace(edge_labels=fitted.edge_labels)
