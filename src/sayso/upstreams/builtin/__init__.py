"""The upstream `builtin: assistant`: public data, simulated partners and a deletion letter.

It is a server like any other, behind the firewall, and it decides nothing. Who gets each tool's calls is
stated by the profile `assistant` in policy/data/profiles.yaml.
"""
