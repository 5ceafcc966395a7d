package main

import "github.com/spf13/cobra"

func newBundleCommand(*options, opener) *cobra.Command { return &cobra.Command{Use: "bundle"} }
