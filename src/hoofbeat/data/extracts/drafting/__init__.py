"""Drafts a study's `Rules` from its study file and its development rows. No other row has a say."""
