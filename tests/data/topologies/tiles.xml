<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
    <object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PCIDev" pci_busid="0000:18:00.0" pci_type="0380 [8086:0bd5] [0000:0000] 00" pci_link_speed="0.0">
        <object type="OSDev" name="ze0" osdev_type="5"/>
        <object type="OSDev" name="ze1" osdev_type="5"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1">
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PCIDev" pci_busid="0000:28:00.0" pci_type="0380 [8086:0bd5] [0000:0000] 00" pci_link_speed="0.0">
        <object type="OSDev" name="ze2" osdev_type="5"/>
        <object type="OSDev" name="ze3" osdev_type="5"/>
      </object>
    </object>
  </object>
</topology>
