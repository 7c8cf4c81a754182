"""Settings that spare the models without a schedule their search."""

SETTLED = {
    "als": {"confidence": 4, "regularisation": 10},
    "ease": {"regularisation": 300},
    "itemknn": {"neighbours": 50, "shrink": 10},
    "userknn": {"neighbours": 50},
}
