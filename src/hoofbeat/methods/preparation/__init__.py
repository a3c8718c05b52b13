"""From harmonised variables to the matrix that learners see."""
