"""One graph as SVG: a molecule as its structure, and any other as nodes and links. No text of the user's goes in."""

from collections.abc import Iterator, Mapping
from itertools import combinations, islice
from typing import Any

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from graphgram.graphs import Graphs
from graphgram.report.figures import colour_of
from graphgram.support.arrays import Floats

MOST_NODES = 150
_WIDTH, _HEIGHT, _MARGIN = 200, 150, 10
_MOST_EDGES, _LAYOUT_STEPS, _MOST_GUESSES = 1000, 60, 64
_NITROGEN, _OXYGEN, _HALOGENS = 7, 8, (9, 17, 35, 53)
# Both by atomic number and the sum of the bonds' orders.
_CHARGES: dict[tuple[int, float], int] = {
    (5, 4): -1,
    (7, 4): 1,
    (8, 3): 1,
    (15, 4): 1,
    (15, 6): -1,
    (16, 3): 1,
}
_ANIONS = ((_OXYGEN, 1), (_NITROGEN, 2))


def draw_molecule(graph: Graphs) -> str:
    from rdkit import rdBase
    from rdkit.Chem.Draw import rdMolDraw2D

    with rdBase.BlockLogs():
        molecule, sound = as_molecule(graph)
        canvas = rdMolDraw2D.MolDraw2DSVG(_WIDTH, _HEIGHT)
        canvas.drawOptions().prepareMolsBeforeDrawing = False
        canvas.DrawMolecule(
            rdMolDraw2D.PrepareMolForDrawing(molecule, kekulize=sound, addChiralHs=False)
        )
    canvas.FinishDrawing()
    return "<svg" + str(canvas.GetDrawingText()).partition("<svg")[2]


def as_molecule(graph: Graphs) -> tuple[Any, bool]:
    """With the fewest charges and ring hydrogens that make it sound, as none are stored; and whether any do."""
    from rdkit import Chem

    assert graph.node_labels is not None and graph.edge_labels is not None, "a molecule has both"  # noqa: PT018
    bare = Chem.RWMol()
    for number in graph.node_labels.tolist():
        bare.AddAtom(Chem.Atom(number))
    for (first, second), kind in zip(graph.edges.tolist(), graph.edge_labels.tolist(), strict=True):
        if (
            graph.node_labels[first] > graph.node_labels[second]
        ):  # A dative bond points to the heavier atom.
            first, second = second, first
        bare.AddBond(first, second, Chem.BondType.values[kind])
    for atom in bare.GetAtoms():
        atom.SetNoImplicit(
            atom.GetDegree() == 0 and atom.GetAtomicNum() not in (6, _NITROGEN, _OXYGEN, *_HALOGENS)
        )
        orders = sum(bond.GetValenceContrib(atom) for bond in atom.GetBonds())
        if atom.GetAtomicNum() in _HALOGENS and orders > 1:
            _charge(atom, int(orders) - 1)
        elif not atom.GetIsAromatic() and (charge := _CHARGES.get((atom.GetAtomicNum(), orders))):
            _charge(atom, charge)
    for guess in islice(_guesses(bare), _MOST_GUESSES):
        if not Chem.SanitizeMol(guess, catchErrors=True):
            return guess, True
    for atom in bare.GetAtoms():
        atom.SetNoImplicit(True)
    bare.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(bare)
    return bare, False


def draw_graph(graph: Graphs, styles: Mapping[int, int]) -> str:
    """`styles` numbers the node labels. Of a large graph, the nodes nearest to its best connected one."""
    adjacency = graph.adjacency()
    hops = csgraph.shortest_path(
        adjacency, unweighted=True, indices=int(adjacency.sum(axis=1).argmax())
    )
    nodes = np.argsort(hops, kind="stable")[:MOST_NODES]
    adjacency = adjacency[nodes][:, nodes]
    points = _layout(csgraph.shortest_path(adjacency, unweighted=True))
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points *= np.min(
        (np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN) / np.maximum(np.ptp(points, axis=0), 4)
    )
    spots = [f"{x:.1f} {y:.1f}" for x, y in points + np.array([_WIDTH, _HEIGHT]) / 2]

    edges = np.argwhere(np.triu(adjacency.toarray()))
    links = "".join(f"M{spots[a]}L{spots[b]}" for a, b in edges[:: 1 + len(edges) // _MOST_EDGES])
    labels = (
        [0] * len(nodes)
        if graph.node_labels is None
        else [styles[n] for n in graph.node_labels[nodes].tolist()]
    )
    size = 8 if len(nodes) < 40 else 5
    dots = "".join(
        f'<path d="M{at}h0" stroke="{colour_of(style)}"/>'
        for at, style in zip(spots, labels, strict=True)
    )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" height="{_HEIGHT}">'
        f'<path d="{links}" stroke="#888"/><g stroke-width="{size}" stroke-linecap="round">{dots}</g></svg>'
    )


def _guesses(bare: Any) -> Iterator[Any]:
    from rdkit import Chem

    unsure = [atom for atom in bare.GetAtoms() if atom.GetIsAromatic() and atom.GetAtomicNum() != 6]
    unsure.sort(key=lambda atom: (atom.GetAtomicNum() != _NITROGEN, atom.GetDegree()))
    oxides = tuple(atom for atom in unsure if _hanging_from(atom))  # Likelier than hydroxylamines.
    for count in range(len(unsure) + 1):
        for chosen in (
            first + more
            for first in dict.fromkeys([oxides, ()])
            for more in combinations(unsure, count)
        ):
            guess = Chem.RWMol(bare)
            for atom in (guess.GetAtomWithIdx(one.GetIdx()) for one in chosen):
                if atom.GetAtomicNum() == _NITROGEN and atom.GetDegree() == 2:
                    atom.SetNumExplicitHs(1)
                else:
                    _charge(atom)
            yield guess


def _charge(atom: Any, charge: int = 1) -> None:
    """Atoms that hang from it take the opposite, as in a nitro group or an azide."""
    atom.SetFormalCharge(charge)
    for other in _hanging_from(atom)[: max(charge, 0)]:
        other.SetFormalCharge(-1)


def _hanging_from(atom: Any) -> list[Any]:
    ends = ((bond.GetOtherAtom(atom), bond.GetBondTypeAsDouble()) for bond in atom.GetBonds())
    return [
        end
        for end, order in ends
        if end.GetDegree() == 1 and (end.GetAtomicNum(), order) in _ANIONS
    ]


def _layout(hops: Floats) -> Floats:
    """Stress majorisation from classical scaling (Gansner et al. 2004), with its long axis across."""
    hops = np.where(np.isfinite(hops), hops, hops[np.isfinite(hops)].max() + 1)
    squares = hops**2 - (hops**2).mean(axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
    # The jitter parts nodes that have the same neighbours.
    points = np.random.default_rng(0).normal(scale=0.05, size=(len(hops), 2))
    points += vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(_LAYOUT_STEPS):
        pulls = weights * hops / np.maximum(cdist(points, points), 1e-9)
        points = inverse @ (pulls.sum(axis=1, keepdims=True) * points - pulls @ points)
    return points
