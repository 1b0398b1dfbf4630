"""Audits of a trained model. Each is a module with the parts of `contract.Audit`, and a row in this table."""

AUDITS = {
    "min-k": ("min_k", "Are the benchmark's rarest tokens suspiciously likely?"),
    "permutation": ("permutation", "Does accuracy fall when the options change places?"),
    "guided": ("guided", "Can the model finish an item from its beginning?"),
}
