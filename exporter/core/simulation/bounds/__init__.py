"""Proofs that hold in every order and under any scoring."""
