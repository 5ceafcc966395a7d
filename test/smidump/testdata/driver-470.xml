<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v11.dtd">
<!-- Made up, in the schema of this driver. -->
<nvidia_smi_log>
	<driver_version>470.199.02</driver_version>
	<cuda_version>11.4</cuda_version>
	<attached_gpus>1</attached_gpus>
	<gpu id="00000000:3B:00.0">
		<product_name>Quadro GV100</product_name>
		<mig_mode>
			<current_mig>N/A</current_mig>
		</mig_mode>
		<mig_devices>None</mig_devices>
		<serial>0320000000470</serial>
		<uuid>GPU-47000000-0000-4000-8000-000000000000</uuid>
		<minor_number>3</minor_number>
		<vbios_version>88.00.5A.00.03</vbios_version>
		<gpu_virtualization_mode>
			<virtualization_mode>None</virtualization_mode>
		</gpu_virtualization_mode>
		<pci>
			<pci_device_id>1DBA10DE</pci_device_id>
			<pci_bus_id>00000000:3B:00.0</pci_bus_id>
			<pci_gpu_link_info>
				<pcie_gen>
					<max_link_gen>3</max_link_gen>
					<current_link_gen>2</current_link_gen>
				</pcie_gen>
				<link_widths>
					<max_link_width>16x</max_link_width>
					<current_link_width>16x</current_link_width>
				</link_widths>
			</pci_gpu_link_info>
			<replay_counter>7</replay_counter>
			<replay_rollover_counter>1</replay_rollover_counter>
			<tx_util>1000 KB/s</tx_util>
			<rx_util>2000 KB/s</rx_util>
		</pci>
		<fan_speed>41 %</fan_speed>
		<performance_state>P2</performance_state>
		<clocks_throttle_reasons>
			<clocks_throttle_reason_gpu_idle>Not Active</clocks_throttle_reason_gpu_idle>
			<clocks_throttle_reason_applications_clocks_setting>Active</clocks_throttle_reason_applications_clocks_setting>
			<clocks_throttle_reason_sw_power_cap>Active</clocks_throttle_reason_sw_power_cap>
		</clocks_throttle_reasons>
		<fb_memory_usage>
			<total>32508 MiB</total>
			<used>1300 MiB</used>
			<free>31208 MiB</free>
		</fb_memory_usage>
		<bar1_memory_usage>
			<total>256 MiB</total>
			<used>9 MiB</used>
		</bar1_memory_usage>
		<utilization>
			<gpu_util>73 %</gpu_util>
			<memory_util>21 %</memory_util>
			<encoder_util>4 %</encoder_util>
			<decoder_util>5 %</decoder_util>
		</utilization>
		<ecc_errors>
			<volatile>
				<single_bit>
					<device_memory>1</device_memory>
					<l1_cache>2</l1_cache>
					<l2_cache>3</l2_cache>
					<total>6</total>
				</single_bit>
				<double_bit>
					<device_memory>0</device_memory>
					<l1_cache>0</l1_cache>
					<l2_cache>0</l2_cache>
					<total>0</total>
				</double_bit>
			</volatile>
			<aggregate>
				<single_bit>
					<device_memory>11</device_memory>
					<l1_cache>12</l1_cache>
					<l2_cache>13</l2_cache>
					<total>36</total>
				</single_bit>
				<double_bit>
					<device_memory>1</device_memory>
					<l1_cache>0</l1_cache>
					<l2_cache>0</l2_cache>
					<total>1</total>
				</double_bit>
			</aggregate>
		</ecc_errors>
		<retired_pages>
			<multiple_single_bit_retirement>
				<retired_count>2</retired_count>
			</multiple_single_bit_retirement>
			<double_bit_retirement>
				<retired_count>1</retired_count>
			</double_bit_retirement>
			<pending_blacklist>No</pending_blacklist>
			<pending_retirement>No</pending_retirement>
		</retired_pages>
		<remapped_rows>N/A</remapped_rows>
		<temperature>
			<gpu_temp>61 C</gpu_temp>
			<gpu_temp_max_threshold>90 C</gpu_temp_max_threshold>
			<gpu_temp_slow_threshold>88 C</gpu_temp_slow_threshold>
			<gpu_temp_max_gpu_threshold>87 C</gpu_temp_max_gpu_threshold>
			<memory_temp>58 C</memory_temp>
			<gpu_temp_max_mem_threshold>95 C</gpu_temp_max_mem_threshold>
		</temperature>
		<power_readings>
			<power_draw>187.25 W</power_draw>
			<power_limit>250.00 W</power_limit>
			<default_power_limit>250.00 W</default_power_limit>
			<enforced_power_limit>240.00 W</enforced_power_limit>
			<min_power_limit>100.00 W</min_power_limit>
			<max_power_limit>250.00 W</max_power_limit>
		</power_readings>
		<clocks>
			<graphics_clock>1500 MHz</graphics_clock>
			<sm_clock>1507 MHz</sm_clock>
			<mem_clock>850 MHz</mem_clock>
			<video_clock>1350 MHz</video_clock>
		</clocks>
		<max_clocks>
			<graphics_clock>1912 MHz</graphics_clock>
			<sm_clock>1920 MHz</sm_clock>
			<mem_clock>877 MHz</mem_clock>
			<video_clock>1717 MHz</video_clock>
		</max_clocks>
		<processes>
			<process_info>
				<gpu_instance_id>N/A</gpu_instance_id>
				<compute_instance_id>N/A</compute_instance_id>
				<pid>2620</pid>
				<type>G</type>
				<process_name>/usr/bin/Xorg</process_name>
				<used_memory>4 MiB</used_memory>
			</process_info>
			<process_info>
				<gpu_instance_id>N/A</gpu_instance_id>
				<compute_instance_id>N/A</compute_instance_id>
				<pid>4101</pid>
				<type>M+C</type>
				<process_name>python</process_name>
				<used_memory>1200 MiB</used_memory>
			</process_info>
			<process_info>
				<gpu_instance_id>N/A</gpu_instance_id>
				<compute_instance_id>N/A</compute_instance_id>
				<pid>4102</pid>
				<type>C+G</type>
				<process_name>viewer</process_name>
				<used_memory>N/A</used_memory>
			</process_info>
		</processes>
	</gpu>
</nvidia_smi_log>
