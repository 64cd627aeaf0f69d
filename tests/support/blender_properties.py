"""What each of Blender's properties means to Footcandle, by its path from its owner. `*` is a wildcard.

Those that are reported are in addon/capture/unsupported.py. To honour one, take it out there and put it in HONOURED.
"""

# Footcandle reads these itself.
HONOURED = {
    "Scene": """footcandle_active_state
        camera world frame_current frame_subframe frame_float frame_start frame_end unit_settings.system
        unit_settings.scale_length render.resolution_* render.pixel_aspect_* render.fps* render.film_transparent
        render.use_border render.border_* render.use_multiview cycles.film_exposure cycles.volume_bounces
        cycles.blur_glossy render.use_motion_blur render.motion_blur_*""",
    "View layer": "material_override world_override use_solid use_sky use_strand use_volumes use_motion_blur",
    "Collection": "indirect_only holdout",
    "Object": """matrix_world color pass_index visible_camera visible_diffuse visible_glossy visible_shadow
        visible_transmission light_linking.* empty_display_size is_holdout is_shadow_catcher""",
    "Lamp": """type color energy use_temperature temperature exposure normalize diffuse_factor specular_factor
        use_custom_distance cutoff_distance use_shadow use_nodes use_soft_falloff shadow_soft_size spot_size spot_blend
        shape size size_y spread angle cycles.is_portal""",
    "Camera": "type sensor_* angle* lens ortho_scale clip_* shift_* dof.* panorama_type latitude_* longitude_*",
    "World": "color use_nodes cycles_visibility.camera cycles_visibility.diffuse cycles_visibility.glossy",
}
# Blender applies these, before Footcandle gets the scene or after it has handed over the picture.
APPLIED_BY_BLENDER = {
    "Scene": """background_set frame_step gravity use_gravity *simulation_* compositing_node_group use_nodes
        view_settings.* display_settings.* render.engine render.frame_map_* render.dither_intensity
        render.use_crop_to_border render.use_placeholder render.use_overwrite render.save_output render.filepath
        render.use_file_extension render.use_render_cache render.use_compositing render.*compositor*
        render.use_sequencer *stamp* render.metadata_input render.ppm_* render.use_single_layer render.views_format
        render.use_simplify render.simplify_* render.use_simplify_normals render.image_settings.* render.ffmpeg.*
        sequence_editor.* sequencer_colorspace_settings.*""",
    "View layer": "name use use_pass_combined",
    "Collection": "exclude hide_viewport",
    "Object": """data parent* use_parent_final_indices track_axis up_axis active_material location rotation_* scale
        dimensions delta_* matrix_* add_rest_position_attribute use_simulation_cache hide_viewport hide_render
        show_instancer_* instance_* use_instance_* show_only_shape_key use_shape_key_edit_mode active_shape_key_index
        field.* collision.*""",
    "Camera": "stereo.convergence_* stereo.pivot stereo.interocular_distance",
}
# These count only with another setting, which is reported.
PART_OF_ANOTHER = {
    "Scene": """render.line_thickness* render.hair_* cycles_curves.* cycles.*cull_margin
        cycles.film_transparent_roughness cycles.rolling_shutter_duration cycles.fast_gi_method cycles.ao_bounces*
        cycles.*dicing* cycles.max_subdivisions cycles.feature_set cycles.shading_system""",
    "View layer": """use_freestyle freestyle_settings.* use_ao pass_* use_pass_cryptomatte_accurate
        active_aov_index active_lightgroup_index""",
    "Object": """lightgroup cycles.use_motion_blur cycles.use_deform_motion cycles.motion_steps cycles.use_*_cull
        cycles.ao_distance cycles.dicing_rate""",
    "Camera": "fisheye_* central_cylindrical_* custom_* stereo.*pole_merge*",
    "World": "lightgroup light_settings.* mist_settings.* cycles.*volume*",
}
# How Cycles or EEVEE get to their picture. Footcandle gets there by its own settings.
OF_OTHER_ENGINES = {
    "Scene": """eevee.* hydra.* render.bake* render.use_bake* render.threads* render.filter_size
        render.use_persistent_data render.use_high_quality_normals render.anisotropic_filter render.*texture_cache
        cycles.device cycles.*denois* cycles.*samples cycles.*sampling* cycles.use_sample_subset cycles.sample_offset
        cycles.sample_subset_length cycles.time_limit cycles.*scrambling_distance cycles.*adaptive_threshold
        cycles.use_light_tree cycles.min_*_bounces cycles.transmission_bounces cycles.volume_[!b]*
        cycles.volume_biased cycles.*guiding*
        cycles.transparent_max_bounces cycles.caustics_* cycles.pixel_filter_type
        cycles.filter_width cycles.use_pixel_jitter cycles.*seed cycles.sample_clamp_indirect cycles.debug_*
        cycles.bake_type cycles.texture_* cycles.use_auto_tile cycles.tile_size cycles.preview_pause""",
    "View layer": "samples eevee.* cycles.*denoising* cycles.pass_*",
    "Object": "hide_probe_* *shadow_terminator_geometry_offset cycles.is_caustics_*",
    "Lamp": """shadow_buffer_* shadow_filter_radius shadow_maximum_resolution *shadow_jitter* shadow_cascade_*
        use_absolute_resolution transmission_factor cycles.use_multiple_importance_sampling cycles.is_caustics_light""",
    "World": """use_eevee_finite_volume probe_resolution sun_* use_sun_* cycles.is_caustics_light cycles.sampl*
        cycles_visibility.shadow""",
}
# Of the editors, sound and Grease Pencil, which draws itself.
NOT_OF_THE_PICTURE = {
    "Scene": """time_jump_* lock_frame_* allow_preroll use_preview_range frame_preview_* show_* sync_mode
        wrap_timeline_navigation
        playback_loop_mode *audio* annotation grease_pencil* active_clip tool_settings.* safe_areas.* cursor.* display.*
        unit_settings.*_unit unit_settings.system_rotation unit_settings.use_separate render.preview_pixel_size
        render.use_lock_interface render.sequencer_gl_preview render.use_sequencer_override_scene_strip""",
    "View layer": "active_layer_collection use_grease_pencil",
    "Object": """lock_* use_camera_lock_parent active_material_index empty_display_type *empty_image* hide_select
        hide_surface_pick display* show_bounds show_name show_axis show_texture_space show_wire show_all_edges
        show_transparent show_in_front use_grease_pencil_lights use_mesh_mirror_* lineart.* animation_visualization.*
        active_selection_set""",
    "Lamp": "show_cone",
    "Camera": "passepartout_alpha display_size show_* lens_unit composition_guide_color",
}
NOT_REPORTED = HONOURED, APPLIED_BY_BLENDER, PART_OF_ANOTHER, OF_OTHER_ENGINES, NOT_OF_THE_PICTURE

# Settings of shader nodes that change nothing in what is captured, and give no message.
INERT_IN_NODES = {
    "count only in another mode, or beside an input that is drawn or named": """*Rotation *.Thin?Film?IOR
        BsdfPrincipled.Emission?Color *Abbe?Number
        Mix.blend_type Mix.clamp_result Mix.factor_mode TexImage.projection_blend TexWave.rings_direction""",
    "are of nodes that only EEVEE has": "LightEvaluation.mode ShadowRaycast.Softness",
    "are for Cycles' sampling, or are unused in shaders": "*.samples MixRGB.use_alpha *.active_index",
    "lie within a close approximation of their node": """BsdfPrincipled.distribution NormalMap.base
        *Subsurface*Anisotropy *Subsurface*IOR SubsurfaceScattering.Roughness""",
}
