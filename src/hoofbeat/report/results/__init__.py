"""Results that more than one part of the report needs. Nothing here lays out or draws."""
