<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">
<!-- Made up, in the schema of this driver. -->
<nvidia_smi_log>
	<kmd_version>615.23</kmd_version>
	<cuda_umd_version>13.4</cuda_umd_version>
	<attached_gpus>2</attached_gpus>
	<gpu id="00000002:81:00.0">
		<product_name>NVIDIA H100 80GB HBM3</product_name>
		<product_architecture>Hopper</product_architecture>
		<mig_mode>
			<current_mig>Disabled</current_mig>
		</mig_mode>
		<mig_devices>None</mig_devices>
		<serial>1650000000615</serial>
		<uuid>GPU-61500000-0000-4000-8000-000000000000</uuid>
		<minor_number>0</minor_number>
		<vbios_version>96.00.A5.00.01</vbios_version>
		<gpu_virtualization_mode>
			<virtualization_mode>Pass-Through</virtualization_mode>
		</gpu_virtualization_mode>
		<gpu_recovery_action>None</gpu_recovery_action>
		<pci>
			<pci_device_id>233010DE</pci_device_id>
			<pci_bus_id>00000002:81:00.0</pci_bus_id>
			<pci_gpu_link_info>
				<pcie_gen>
					<max_link_gen>5</max_link_gen>
					<current_link_gen>2</current_link_gen>
				</pcie_gen>
				<link_widths>
					<max_link_width>16x</max_link_width>
					<current_link_width>16x</current_link_width>
				</link_widths>
			</pci_gpu_link_info>
			<replay_counter>7</replay_counter>
			<replay_rollover_counter>1</replay_rollover_counter>
			<tx_util>Insufficient Permissions</tx_util>
			<rx_util>2000 KB/s</rx_util>
		</pci>
		<fan_speed>N/A</fan_speed>
		<performance_state>P0</performance_state>
		<clocks_event_reasons>
			<clocks_event_reason_gpu_idle>Active</clocks_event_reason_gpu_idle>
			<clocks_event_reason_sw_power_cap>Not Active</clocks_event_reason_sw_power_cap>
			<clocks_event_reason_board_limit>Active</clocks_event_reason_board_limit>
			<clocks_event_reason_reliability>Not Active</clocks_event_reason_reliability>
		</clocks_event_reasons>
		<clocks_event_reasons_counters>
			<clocks_event_reasons_counters_sw_power_cap>2500000 us</clocks_event_reasons_counters_sw_power_cap>
			<clocks_event_reasons_counters_sync_boost>1000 us</clocks_event_reasons_counters_sync_boost>
			<clocks_event_reasons_counters_sw_therm_slowdown>3 us</clocks_event_reasons_counters_sw_therm_slowdown>
			<clocks_event_reasons_counters_hw_therm_slowdown>4 us</clocks_event_reasons_counters_hw_therm_slowdown>
			<clocks_event_reasons_counters_hw_power_brake>5 us</clocks_event_reasons_counters_hw_power_brake>
		</clocks_event_reasons_counters>
		<fb_memory_usage>
			<total>81559 MiB</total>
			<reserved>479 MiB</reserved>
			<used>0 MiB</used>
			<free>81081 MiB</free>
		</fb_memory_usage>
		<bar1_memory_usage>
			<total>131072 MiB</total>
			<used>1 MiB</used>
		</bar1_memory_usage>
		<utilization>
			<gpu_util>0 %</gpu_util>
			<memory_util>1 %</memory_util>
			<encoder_util>N/A</encoder_util>
			<decoder_util>2 %</decoder_util>
			<jpeg_util>3 %</jpeg_util>
			<ofa_util>4 %</ofa_util>
		</utilization>
		<ecc_errors>
			<volatile>
				<sram_correctable>1</sram_correctable>
				<sram_uncorrectable_parity>0</sram_uncorrectable_parity>
				<sram_uncorrectable_secded>0</sram_uncorrectable_secded>
				<dram_correctable>2</dram_correctable>
				<dram_uncorrectable>0</dram_uncorrectable>
			</volatile>
			<aggregate>
				<sram_correctable>3</sram_correctable>
				<sram_uncorrectable_parity>1</sram_uncorrectable_parity>
				<sram_uncorrectable_secded>2</sram_uncorrectable_secded>
				<dram_correctable>4</dram_correctable>
				<dram_uncorrectable>5</dram_uncorrectable>
			</aggregate>
		</ecc_errors>
		<remapped_rows>
			<remapped_row_corr>2</remapped_row_corr>
			<remapped_row_unc>1</remapped_row_unc>
			<remapped_row_pending>No</remapped_row_pending>
			<remapped_row_failure>No</remapped_row_failure>
		</remapped_rows>
		<temperature>
			<gpu_temp>30 C</gpu_temp>
			<gpu_temp_tlimit>55 C</gpu_temp_tlimit>
			<gpu_temp_max_tlimit_threshold>-8 C</gpu_temp_max_tlimit_threshold>
			<gpu_temp_slow_tlimit_threshold>-2 C</gpu_temp_slow_tlimit_threshold>
			<gpu_temp_max_gpu_tlimit_threshold>0 C</gpu_temp_max_gpu_tlimit_threshold>
			<memory_temp>N/A</memory_temp>
		</temperature>
		<gpu_power_readings>
			<power_state>Requested functionality has been deprecated</power_state>
			<average_power_draw>98.48 W</average_power_draw>
			<instant_power_draw>99.17 W</instant_power_draw>
			<gpu_ceiling_power_limit>
				<current_power_limit>650.00 W</current_power_limit>
				<default_power_limit>700.00 W</default_power_limit>
			</gpu_ceiling_power_limit>
			<max_power_limit>700.00 W</max_power_limit>
		</gpu_power_readings>
		<module_power_readings>
			<average_power_draw>301.50 W</average_power_draw>
		</module_power_readings>
		<clocks>
			<graphics_clock>345 MHz</graphics_clock>
			<sm_clock>360 MHz</sm_clock>
			<mem_clock>2619 MHz</mem_clock>
			<video_clock>765 MHz</video_clock>
		</clocks>
		<max_clocks>
			<graphics_clock>1980 MHz</graphics_clock>
			<sm_clock>1995 MHz</sm_clock>
			<mem_clock>2619 MHz</mem_clock>
			<video_clock>1545 MHz</video_clock>
		</max_clocks>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<cliqueId>32766</cliqueId>
			<clusterUuid>61500000-0000-4000-8000-0000000000C1</clusterUuid>
			<health>
				<summary>Healthy</summary>
				<bandwidth>Full</bandwidth>
				<route_unhealthy>False</route_unhealthy>
				<incorrect_configuration>None</incorrect_configuration>
				<gfm_state>Connected</gfm_state>
			</health>
		</fabric>
	</gpu>
	<gpu id="00000003:81:00.0">
		<product_name>NVIDIA H100 80GB HBM3</product_name>
		<product_architecture>Hopper</product_architecture>
		<mig_mode>
			<current_mig>Enabled</current_mig>
		</mig_mode>
		<mig_devices>
			<mig_device>
				<index>0</index>
				<gpu_instance_id>2</gpu_instance_id>
				<compute_instance_id>0</compute_instance_id>
				<device_attributes>
					<shared>
						<multiprocessor_count>16</multiprocessor_count>
					</shared>
				</device_attributes>
				<fb_memory_usage>
					<total>40448 MiB</total>
					<reserved>0 MiB</reserved>
					<used>900 MiB</used>
					<free>39548 MiB</free>
				</fb_memory_usage>
			</mig_device>
			<mig_device>
				<index>1</index>
				<gpu_instance_id>2</gpu_instance_id>
				<compute_instance_id>1</compute_instance_id>
				<device_attributes>
					<shared>
						<multiprocessor_count>32</multiprocessor_count>
					</shared>
				</device_attributes>
				<fb_memory_usage>
					<total>40448 MiB</total>
					<reserved>0 MiB</reserved>
					<used>900 MiB</used>
					<free>39548 MiB</free>
				</fb_memory_usage>
			</mig_device>
			<mig_device>
				<index>2</index>
				<gpu_instance_id>9</gpu_instance_id>
				<compute_instance_id>0</compute_instance_id>
				<device_attributes>
					<shared>
						<multiprocessor_count>26</multiprocessor_count>
					</shared>
				</device_attributes>
				<fb_memory_usage>
					<total>20096 MiB</total>
					<reserved>0 MiB</reserved>
					<used>15 MiB</used>
					<free>20081 MiB</free>
				</fb_memory_usage>
			</mig_device>
		</mig_devices>
		<uuid>GPU-61500000-0000-4000-8000-000000000001</uuid>
		<minor_number>1</minor_number>
		<pci>
			<pci_bus_id>00000003:81:00.0</pci_bus_id>
		</pci>
		<fb_memory_usage>
			<total>81559 MiB</total>
			<reserved>479 MiB</reserved>
			<used>915 MiB</used>
			<free>80166 MiB</free>
		</fb_memory_usage>
		<utilization>
			<gpu_util>N/A</gpu_util>
		</utilization>
		<gpu_power_readings>
			<average_power_draw>N/A</average_power_draw>
			<instant_power_draw>120.05 W</instant_power_draw>
			<current_power_limit>700.00 W</current_power_limit>
		</gpu_power_readings>
		<processes>
			<process_info>
				<gpu_instance_id>2</gpu_instance_id>
				<compute_instance_id>1</compute_instance_id>
				<pid>4101</pid>
				<type>C</type>
				<process_name>python</process_name>
				<used_memory>880 MiB</used_memory>
			</process_info>
		</processes>
	</gpu>
</nvidia_smi_log>
