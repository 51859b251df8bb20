"""The steps of `stablehlo-prepare` that reduce a program to the forms which every target accepts."""
