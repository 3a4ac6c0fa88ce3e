"""Why a drive is slow: each cause, and the answer that they make together."""
