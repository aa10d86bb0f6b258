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
