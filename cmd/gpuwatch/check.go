package main

import "github.com/spf13/cobra"

func newCheckCommand(*options, opener) *cobra.Command { return &cobra.Command{Use: "check"} }
