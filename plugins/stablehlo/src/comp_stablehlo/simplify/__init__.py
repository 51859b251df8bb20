"""Laws that leave less to compile and to run. The reference target does without them, and so checks them."""
