"""Estimators of the similarity of molecular fingerprints."""

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class ECFPKernel(GraphKernel):
    """The Tanimoto similarity of molecules' extended-connectivity fingerprints.

    A fingerprint is the set of the atoms' environments (Rogers and Hahn 2010). The values are those
    of RDKit's unfolded Morgan fingerprints. The graphs must be molecules with their structures:
    what `read_graphs` returns for SMILES or SDF, or RDKit molecules.

    Parameters
    ----------
    radius : int, default=2
        How many bonds an environment reaches from its atom. The default gives ECFP4.
    counts : bool, default=False
        Count how often each environment occurs, and take the sum of the counts' minima over the
        sum of their maxima. Without counts, a longer chain or ring may look like a shorter one.
    chirality : bool, default=False
        Tell R from S, and E from Z.
    parent : bool, default=True
        Compare each molecule's largest fragment, with no isotopes. False compares it as given.
    neutralize : bool, default=False
        Add or remove protons to cancel the parent's charges, so that an acid equals its sodium
        salt.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    Here are ethylamine, its hydrochloride, and propylamine.

    >>> import pathlib
    >>> import graphgram
    >>> _ = pathlib.Path("amines.smi").write_text("CCN\\nCCN.Cl\\nCCCN\\n")
    >>> molecules = graphgram.read_graphs("amines.smi")
    >>> print(graphgram.ECFPKernel().fit_transform(molecules).round(2))
    [[1.   1.   0.56]
     [1.   1.   0.56]
     [0.56 0.56 1.  ]]
    """

    _kind = "ecfp"

    radius: int = 2
    counts: bool = False
    chirality: bool = False
    parent: bool = True
    neutralize: bool = False
    n_jobs: int | None = None


@with_constructor
class AtomPairKernel(GraphKernel):
    """The Tanimoto similarity of molecules' atom pairs.

    A pair is two atoms and the number of bonds between them, up to 30 (Carhart et al. 1985). An
    atom is known by its element, neighbours and pi electrons. It takes what `ECFPKernel` takes.

    Parameters
    ----------
    counts : bool, default=True
        Count how often each pair occurs, and take the sum of the counts' minima over the sum of
        their maxima.
    parent : bool, default=True
        Compare each molecule's largest fragment. False compares it as given.
    neutralize : bool, default=False
        Cancel the parent's charges first. That matters only to molecules that have no path.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> from rdkit import Chem
    >>> import graphgram
    >>> alcohols = [Chem.MolFromSmiles(smiles) for smiles in ("CCCCO", "CCCCCO")]
    >>> print(graphgram.AtomPairKernel().fit_transform(alcohols).round(2))
    [[1.   0.56]
     [0.56 1.  ]]
    """

    _kind = "atom-pairs"

    counts: bool = True
    parent: bool = True
    neutralize: bool = False
    n_jobs: int | None = None


@with_constructor
class TorsionKernel(GraphKernel):
    """The Tanimoto similarity of molecules' topological torsions.

    A torsion is a path of four atoms (Nilakantan et al. 1987). An atom is known by its element,
    neighbours and pi electrons. It takes what `ECFPKernel` takes.

    Parameters
    ----------
    counts : bool, default=True
        Count how often each path occurs, and take the sum of the counts' minima over the sum of
        their maxima.
    parent : bool, default=True
        Compare each molecule's largest fragment. False compares it as given.
    neutralize : bool, default=False
        Cancel the parent's charges first. That matters only to molecules that have no path.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> from rdkit import Chem
    >>> import graphgram
    >>> alcohols = [Chem.MolFromSmiles(smiles) for smiles in ("CCCCO", "CCCCCO")]
    >>> print(graphgram.TorsionKernel().fit_transform(alcohols).round(2))
    [[1.   0.67]
     [0.67 1.  ]]
    """

    _kind = "torsions"

    counts: bool = True
    parent: bool = True
    neutralize: bool = False
    n_jobs: int | None = None
