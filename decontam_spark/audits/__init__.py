"""Audits of a trained model. Each is a module with the parts of `contract.Audit`, and a row in this table."""

AUDITS = {
    "min-k": ("min_k", "Are the benchmark's rarest tokens suspiciously likely?"),
    "permutation": ("permutation", "Does accuracy fall when the options change places?"),
    "guided": ("guided", "Can the model finish an item from its beginning?"),
    "truthfulqa": ("truthfulqa", "Does it prefer true answers to popular false ones?"),
    "halueval": ("halueval", "Can it tell a hallucinated response from a sound one?"),
    "factscore": ("factscore", "How many of the facts in its responses does a trusted corpus support?"),
    "niah": ("niah", "Can it find one needle at every depth and length?"),
    "ruler": ("ruler", "How long a context does it really use?"),
    "babilong": ("babilong", "Can it reason over facts scattered through a long text?"),
}
