<mujoco model="three-link reacher">
  <compiler angle="radian"/>
  <option timestep="0.01" integrator="RK4"/>
  <default>
    <joint type="hinge" axis="0 0 1" armature="1" damping="1" limited="true" range="-3 3"/>
    <geom type="capsule" size="0.01" contype="0" conaffinity="0" rgba="0.22 0.46 0.78 1"/>
    <motor gear="200" ctrllimited="true" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <body pos="0 0 0.02">
      <joint name="shoulder" limited="false"/>
      <geom fromto="0 0 0 0.1 0 0"/>
      <body pos="0.1 0 0">
        <joint name="elbow"/>
        <geom fromto="0 0 0 0.1 0 0"/>
        <body pos="0.1 0 0">
          <joint name="wrist"/>
          <geom fromto="0 0 0 0.1 0 0"/>
          <geom type="sphere" pos="0.11 0 0" rgba="0.91 0.56 0.19 1"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder"/>
    <motor joint="elbow"/>
    <motor joint="wrist"/>
  </actuator>
</mujoco>
